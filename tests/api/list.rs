//! Prints the public items in a rustdoc JSON file, one a line.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("name a rustdoc JSON file")?;
    print!("{}", public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true).build()?);
    Ok(())
}
