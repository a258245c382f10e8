//! Reads the CSV that a timing program prints, as it is after a trip through a terminal or a spreadsheet.

use crate::Error;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::fmt;

const COLUMNS: [&str; 5] = ["loop", "cycles", "spread", "samples", "program"];
const FEWEST_SAMPLES: f64 = 8.0;
const WIDEST_SPREAD: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// The median of the undisturbed samples.
    pub cycles: f64,
    /// Half their interquartile range, over the median.
    pub spread: f64,
    samples: f64,
}

/// Why a loop has no reading to go by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Untrusted {
    Missing,
    FewSamples(f64),
    WideSpread(f64),
}

impl fmt::Display for Untrusted {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Missing => write!(formatter, "not in the file"),
            Self::FewSamples(count) => write!(formatter, "too noisy: {count} undisturbed samples"),
            Self::WideSpread(spread) => write!(formatter, "too noisy: a spread of {:.1}%", 100.0 * spread),
        }
    }
}

impl Reading {
    /// Itself, or why it cannot be trusted.
    pub fn trusted(self) -> Result<Self, Untrusted> {
        if self.samples < FEWEST_SAMPLES || self.cycles == 0.0 {
            Err(Untrusted::FewSamples(self.samples))
        } else if self.spread > WIDEST_SPREAD {
            Err(Untrusted::WideSpread(self.spread))
        } else {
            Ok(self)
        }
    }
}

/// By the name of the loop.
pub type Readings = BTreeMap<String, Reading>;

/// Every row must come from this program. Text above the header, and lines of a single cell, are passed over.
pub fn read(file_name: &str, text: &str, program: &str) -> Result<Readings, Error> {
    let text = text.trim_start_matches('\u{feff}').to_lowercase().replace("\r\n", "\n").replace('\r', "\n");
    let no_header = || Error::Usage(format!("{file_name} has no header with the columns {}", COLUMNS.join(", ")));
    let is_header = |line: &&str| COLUMNS.iter().all(|column| line.contains(column));
    let (above, header) = text.lines().find_position(is_header).ok_or_else(no_header)?;
    let separator = [b'\t', b';', b'|'].into_iter().find(|each| header.as_bytes().contains(each)).unwrap_or(b',');
    let table = text.lines().skip(above).join("\n");
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.flexible(true).delimiter(separator).comment(Some(b'#')).trim(csv::Trim::All);
    let mut reader = reader.from_reader(table.as_bytes());
    let malformed = |error: csv::Error| Error::Usage(format!("{file_name}: {error}"));
    let header = reader.headers().map_err(malformed)?;
    let places = COLUMNS.iter().map(|column| header.iter().position(|cell| cell == *column));
    let places: Vec<_> = places.collect::<Option<_>>().ok_or_else(no_header)?;

    let mut readings = Readings::new();
    for record in reader.records() {
        let record = record.map_err(malformed)?;
        let line = above as u64 + record.position().map_or(0, csv::Position::line);
        let fault = |what: String| Error::Usage(format!("{file_name}:{line}: {what}"));
        let cell = |column: usize| record.get(places[column]).unwrap_or_default();
        if record.iter().filter(|cell| !cell.is_empty()).count() < 2 || cell(0) == COLUMNS[0] {
            continue;
        }
        let number = |column| {
            let wanted = "a plain number with at most two decimals";
            plain_number(cell(column))
                .ok_or_else(|| fault(format!("{} is `{}`, and must be {wanted}", COLUMNS[column], cell(column))))
        };
        let reading = Reading { cycles: number(1)?, spread: number(2)? / 100.0, samples: number(3)? };
        if cell(4) != program {
            return Err(fault(format!(
                "the row is from program `{}`, not `{program}`: it is cut short, or for another core or version",
                cell(4)
            )));
        }
        if readings.insert(cell(0).into(), reading).is_some() {
            return Err(fault(format!("`{}` comes twice: keep one run in a file", cell(0))));
        }
    }
    Ok(readings)
}

/// Three digits after a mark could as well be thousands.
fn plain_number(cell: &str) -> Option<f64> {
    let is_ambiguous = cell.split_once(['.', ',']).is_some_and(|(_, decimals)| decimals.len() == 3);
    cell.replace(',', ".").parse().ok().filter(|number| !is_ambiguous && (0.0..1e12).contains(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_ways_that_people_save_a_table() {
        for text in [
            "loop,cycles,spread,samples,program\nadd,12.50,1.00,31,p1\n",
            "\u{feff}Run of 3 May;;\r\nLoop;Cycles;Spread;Samples;Program\r\n;;;;\r\nADD; 12,5;1;31;P1;\r\n",
            "$ ./a.out\rprogram\tsamples\tloop\tspread\tcycles\r\"p1\"\t31\tadd\t1\t12.5\r$ exit",
        ] {
            let reading = Reading { cycles: 12.5, spread: 0.01, samples: 31.0 };
            assert_eq!(read("a.csv", text, "p1").unwrap(), [("add".into(), reading)].into(), "{text}");
        }
    }

    #[test]
    fn names_the_row_that_it_cannot_read() {
        for row in ["b,\"1,234\",0,9,p1", "b,nan,0,9,p1", "b,-1,0,9,p1", "b,1,0", "b,1,0,9,p2", "a,1,0,9,p1"] {
            let text = format!("title\nloop,cycles,spread,samples,program\na,1,0,9,p1\n{row}\n");
            assert!(read("a.csv", &text, "p1").unwrap_err().to_string().starts_with("a.csv:4: "), "{row}");
        }
    }
}
