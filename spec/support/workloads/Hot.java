// Spends a third of a second in one method that the JVM compiles.
public class Hot {
    static long checksum(int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1000003;
        return sum;
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int call = 0; call < 600; call++) sum += checksum(100000);
        System.out.println(ProcessHandle.current().pid() + " " + sum);
    }
}
