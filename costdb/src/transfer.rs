//! Everything in a database as lines of JSON: a header, `[table, values…]` for each row, and a trailer.

use crate::{
    Database, Error, ImportFault, Question, Result, Setting,
    sql::{CHUNK, Value, insert, json, pack, parse, sql, unpack},
};
use futures::TryStreamExt;
use model::{Report, Request, digest::Digest};
use serde_json::value::RawValue;
use sqlx::{Row, any::AnyRow};
use std::io::{BufRead, Write};

const HEADER: &str = r#"{"lanecost_export":1}"#;
const TRAILER: &str = r#"{"complete":true}"#;

/// A kind of row.
#[derive(Clone, Copy)]
struct Table {
    /// In an export.
    name: &'static str,
    /// Of its values: text, integer, real, packed JSON, or `-` for one that is no longer used.
    types: &'static str,
    /// What follows `SELECT`, and what follows `INSERT INTO`.
    read: &'static str,
    written: &'static str,
}

macro_rules! table {
    ($name:literal, $types:literal) => {
        Table { name: $name, types: $types, read: concat!("* FROM ", $name), written: $name }
    };
    ($name:literal, $types:literal, $table:literal, $columns:literal) => {
        Table {
            name: $name,
            types: $types,
            read: concat!($columns, " FROM ", $table),
            written: concat!($table, " (", $columns, ")"),
        }
    };
}

const TABLES: [Table; 9] = [
    table!("kernels", "ttttip"),
    table!("subjects", "ttttirp"),
    table!("costs", "tttiip"),
    table!("regrets", "tttrttt"),
    table!("digests", "ttp"),
    table!("documents", "ttpt"),
    table!("tunings", "tit"),
    table!("jobs", "ttti", "submissions", "id, kind, run, created_at"),
    // The queue is not exported. An unfinished item gets a new task where it is imported.
    table!(
        "items",
        "tittttttii--iitp",
        "items",
        "job, position, label, kernel, core, stamp, task, state, rank, queued_at, started_at, finished_at, error, question"
    ),
];

impl Database {
    /// Writes the database as it is at one moment, and returns how many rows that is.
    pub async fn export(&self, mut output: impl Write) -> Result<u64> {
        let (mut transaction, mut count) = (self.snapshot().await?, 0);
        writeln!(output, "{HEADER}")?;
        for Table { name, types, read, .. } in TABLES {
            let mut rows = sql!("SELECT").and(sql!(read)).query().fetch(&mut *transaction);
            while let Some(row) = rows.try_next().await? {
                let mut columns = 0..;
                let values = types.chars().map(|kind| match kind {
                    '-' => Ok("null".into()),
                    _ => write_value(&row, columns.next().expect("it has no end"), kind),
                });
                writeln!(output, "[\"{name}\",{}]", values.collect::<Result<Vec<_>>>()?.join(","))?;
                count += 1;
            }
        }
        writeln!(output, "{TRAILER}")?;
        output.flush()?;
        Ok(count)
    }

    /// Adds all the rows of an export that the database lacks, or none, and returns how many.
    pub async fn import(&self, input: impl BufRead) -> Result<u64> {
        let (mut transaction, _) = self.write().await?;
        let (mut table, mut rows, mut added) = ("", Vec::new(), 0);
        let (mut line, mut inside) = (0, false);
        for text in input.lines() {
            line += 1;
            let bad = |why| Error::Import { line, why };
            let text = text.map_err(|error| bad(error.into()))?;
            match (text.trim_start_matches('\u{feff}').trim(), inside) {
                ("", _) => {}
                (HEADER, false) | (TRAILER, true) => inside = !inside,
                (_, false) => return Err(bad(ImportFault::NotAnExport)),
                (text, true) => {
                    let (own, row) = read_row(text).map_err(bad)?;
                    if own != table || rows.len() == CHUNK {
                        added += insert(&mut transaction, table, std::mem::take(&mut rows)).await?;
                    }
                    table = own;
                    rows.push(row);
                }
            }
        }
        if inside || line == 0 {
            return Err(Error::Import { line: line + 1, why: ImportFault::CutShort });
        }
        added += insert(&mut transaction, table, rows).await?;
        // A subject that both sides had may have gained trips.
        let largest = "UPDATE subjects SET regret = (SELECT MAX(regret) FROM regrets WHERE subject = subjects.key)";
        sql!(largest).run(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(added)
    }
}

fn write_value(row: &AnyRow, column: usize, kind: char) -> Result<String> {
    Ok(match kind {
        't' => json(&row.try_get::<Option<String>, _>(column)?),
        'i' => json(&row.try_get::<Option<i64>, _>(column)?),
        'r' => json(&row.try_get::<Option<f64>, _>(column)?),
        _ => unpack::<Box<RawValue>>(&row.try_get::<Vec<u8>, _>(column)?)?.get().into(),
    })
}

fn read_row(text: &str) -> Result<(&'static str, Vec<Value>), ImportFault> {
    let fields: Vec<&RawValue> = serde_json::from_str(text)?;
    let fits = |table: &Table| fields.len() == table.types.len() + 1 && fields[0].get() == json(&table.name);
    let Table { name: table, types, written, .. } = TABLES.into_iter().find(fits).ok_or(ImportFault::UnknownTable)?;
    let values = types.chars().zip(&fields[1..]).filter(|(kind, _)| *kind != '-').map(|(kind, field)| match kind {
        't' => parse(field.get()).map(Value::Text),
        'i' => parse(field.get()).map(Value::Integer),
        'r' => parse(field.get()).map(Value::Real),
        _ => check_record(table, field.get()).map(|()| Value::Bytes(pack(field))),
    });
    Ok((written, values.collect::<Result<_>>().map_err(|_| ImportFault::WrongValue(table))?))
}

/// A record that cannot be read would fail every later question about it.
fn check_record(table: &str, record: &str) -> Result<()> {
    match table {
        "kernels" => parse::<Request>(record).map(drop),
        "subjects" => parse::<Setting>(record).map(drop),
        "costs" => parse::<Report>(record).map(drop),
        "digests" => parse::<Digest>(record).map(drop),
        "items" => parse::<Question>(record).map(drop),
        _ => Ok(()),
    }
}
