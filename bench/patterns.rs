// Parses, translates and prints patterns with regex-syntax 0.6, for bench/stacks.
fn main() {
    let mut size = 0;
    for i in 0..40000 {
        let pattern = format!(
            r"(foo|ba[r-z]{{2,{}}})+\d\s[[:alpha:]]*(?P<n{}>x|y|[a-f&&[^c]])?{}",
            3 + i % 9,
            i,
            "(a(b|c)*d)".repeat(i % 17)
        );
        let hir = regex_syntax::Parser::new().parse(&pattern).unwrap();
        size += hir.to_string().len();
        size += regex_syntax::hir::literal::Literals::prefixes(&hir)
            .literals()
            .len();
    }
    println!("{}", size);
}
