//! Where the examples put their charts.

use std::path::Path;
use std::{fs, io};

/// Writes each (name, SVG) under `target/charts`, and says so.
pub fn save(charts: &[(&str, String)]) -> io::Result<()> {
    let folder = Path::new("target").join("charts");
    fs::create_dir_all(&folder)?;
    println!("\nCharts:");
    for (name, svg) in charts {
        let path = folder.join(name).with_extension("svg");
        fs::write(&path, svg)?;
        println!("  {}", path.display());
    }
    Ok(())
}
