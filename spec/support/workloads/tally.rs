//! Rust with a module, a generic type and the standard library's inlining.
mod words {
    use std::collections::BTreeMap;

    pub struct Tally<T>(pub BTreeMap<T, u64>);

    impl<T: Ord> Tally<T> {
        #[inline(never)]
        pub fn add(&mut self, item: T) {
            *self.0.entry(item).or_insert(0) += 1;
        }
    }

    #[inline(never)]
    pub fn spell(number: u64) -> String {
        format!("{:x}", (0..40).fold(number, |sum, n| sum * 31 % 1009 + n))
    }
}

fn main() {
    let mut tally = words::Tally(Default::default());
    for number in 0..300_000 {
        tally.add(words::spell(number));
    }
    std::process::exit(tally.0.is_empty() as i32);
}
