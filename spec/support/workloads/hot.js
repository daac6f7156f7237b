// Keeps making and dropping hot functions, so that V8 compiles many and reuses their addresses.
function checksum(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

const seconds = Number(process.argv[2] ?? 0.3);
const [end, atStart] = [Date.now() + seconds * 1000, process.cpuUsage()];
// On a busy machine it goes on until it has had that much CPU time too.
function isDone() {
  if (Date.now() < end) return false;
  const { user, system } = process.cpuUsage(atStart);
  return user + system >= seconds * 1e6;
}

for (let made = 0; !isDone(); made++) {
  const body = `let s = 0; for (let i = 0; i < n; i++) s = (s + i * ${made}) % 9973; return s;`;
  const generated = new Function(`return function generated${made}(n) { ${body} }`)();
  for (let call = 0; call < 20; call++) generated(20000);
  checksum(500000);
  JSON.parse(JSON.stringify(Array.from({ length: 2000 }, (_, i) => ({ i }))));
  if (made % 4 === 0) globalThis.gc?.();
}
