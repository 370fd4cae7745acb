/// ```
/// assert_eq!(scan::total(), 9);
/// ```
pub fn total() -> i32 { 41 }

#[test] fn copies() { println!("error: harmless"); }
#[test] fn prefix_sum() { println!("seed 7"); assert_eq!(total(), 8, "of three"); }
#[test] fn returns() -> Result<(), String> { Err("no device".into()) }
#[test] #[ignore = "no GPU"] fn skipped() {}
#[test] #[should_panic] fn refuses() { panic!("as it should") }
#[test] #[should_panic] fn accepts() {}
#[test] #[ignore] fn overflows() { fn deep(n: u64) -> u64 { if n == 0 { 0 } else { 1 + deep(n + 1) } } deep(1); }
