//! What a child can be asked to do.

use crate::{batch::Upload, emit::emit, engine, journal, wire::EmittedObject};
use model::emit::{Output, Product};
use model::{Error, Request, call::Call, explanation::Listing};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use std::{io::ErrorKind, path::PathBuf};

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// Fails unless reading this file, and making a socket, are both refused.
    Probe(PathBuf),
    /// The main job.
    Compare(Request),
    /// The same, going on from the loops that an interrupted child finished. A confined child could not keep those.
    Resume {
        request: Request,
        stamp: String,
    },
    Document(Document, Request),
    /// Fills in the code that a run keeps.
    List(Request, Listing),
    /// Finds the kernels among uploaded files.
    Collect(Upload),
}

/// An answer other than costs. It is queued, shared and stored as they are, under [`costdb::Question::document`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Document {
    Explanation,
    /// Of the request's core. The request holds no code.
    Audit,
    /// An [`EmittedObject`], with plans only for this function and loop if they are given.
    Object {
        function: Option<String>,
        location: Option<String>,
    },
}

impl Work {
    pub(super) fn perform(self) -> Result<Box<RawValue>, Error> {
        match self {
            Self::Probe(canary) => {
                let attempts = [std::fs::read(canary).map(drop), std::os::unix::net::UnixDatagram::unbound().map(drop)];
                match attempts
                    .iter()
                    .all(|attempt| attempt.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied))
                {
                    true => json(()),
                    false => Err(Error::Environment(
                        "submitted code cannot be confined here: the rules have no effect".into(),
                    )),
                }
            }
            Self::Compare(request) => engine::call(&Call::Compare(request)),
            Self::Resume { request, stamp } => json(journal::measure(&request, &stamp)?),
            Self::Document(Document::Explanation, request) => engine::call(&Call::Explain { request, ranking: None }),
            Self::Document(Document::Audit, request) => engine::call(&Call::Audit(request)),
            Self::Document(Document::Object { function, location }, mut request) => {
                (request.function, request.loop_location) =
                    (function.or(request.function), location.or(request.loop_location));
                let compare = |request: &Request| engine::call(&Call::Compare(request.clone()));
                let (object, notes) = emit(&compare, request, Product::File(Output::Object), true)?;
                json(EmittedObject::new(&object, &notes))
            }
            Self::List(request, wanted) => engine::call(&Call::List { request, wanted }),
            Self::Collect(upload) => json(upload.collect()?),
        }
    }
}

fn json(value: impl Serialize) -> Result<Box<RawValue>, Error> {
    to_raw_value(&value).map_err(|error| Error::Bug(error.to_string()))
}
