//! The HTTP API.

mod access;
mod ask;
mod audit;
mod caches;
mod compare;
mod cores;
mod diff;
mod emit;
mod extract;
mod items;
mod jobs;
mod kernels;
mod lookup;
mod pages;
mod state;
mod status;
mod tunings;
mod typed;

pub use access::Tokens;

use crate::{
    Crew, Service,
    metrics::Exchange,
    wire::{Kind, PROBLEM_JSON, Problem},
};
use access::Gate;
use axum::{
    Router,
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use futures::future::BoxFuture;
use model::Error;
use state::{Api, Routes, Shared};
use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::net::TcpListener;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa::{
    OpenApi,
    openapi::{
        ContentBuilder, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

/// Measures every plan of a loop on an emulated core, and serves the costs.
#[derive(OpenApi)]
#[openapi(info(title = "lanecost"), components(schemas(Problem, costdb::JobKind, costdb::State)), security((), ("token" = [])))]
struct Description;

fn routes() -> Routes {
    let resources = [
        compare::routes(),
        lookup::routes(),
        kernels::routes(),
        cores::routes(),
        jobs::routes(),
        items::routes(),
        typed::routes(),
        emit::routes(),
        diff::routes(),
        audit::routes(),
        tunings::routes(),
        status::routes(),
    ];
    resources.into_iter().fold(Routes::with_openapi(Description::openapi()), Routes::merge)
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    let mut document = routes().into_openapi();
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", token);
    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    for operation in document.paths.paths.values_mut().flat_map(|path| [&mut path.get, &mut path.post]).flatten() {
        for (status, description) in [("4XX", "The request or its code is at fault"), ("5XX", "The server is at fault")]
        {
            let response = ResponseBuilder::new().description(description).content(PROBLEM_JSON, problem.clone());
            operation.responses.responses.insert(status.into(), response.build().into());
        }
    }
    document
}

/// A server that has its address, and is ready to run.
pub struct Server {
    listener: TcpListener,
    gate: Gate,
}

impl Server {
    /// `hosts` are names, besides loopback's own, by which a server on loopback may be reached.
    pub async fn bind(address: SocketAddr, tokens: Option<Tokens>, hosts: Vec<String>) -> Result<Self, Error> {
        let gate = Gate::new(address.ip(), tokens, hosts)?;
        Ok(Self { listener: TcpListener::bind(address).await.map_err(Error::io(address.to_string()))?, gate })
    }

    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until [`Service::stop`], with this many workers of its own.
    ///
    /// The future is boxed so that it is compiled once, and not again in each crate that awaits it.
    pub fn run(self, service: Arc<Service>, workers: usize) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(async move {
            let refusal = service.sandbox.as_ref().err().filter(|_| workers > 0).cloned();
            if let Some(error) = &refusal {
                tracing::error!(%error, "only stored answers are served");
            }
            let work = async {
                if workers > 0 && refusal.is_none() {
                    service.clone().work(Crew { size: workers, job: None }).await?;
                    service.stopped.cancel();
                }
                Ok(())
            };
            let (answers, uploads) = (caches::Answers::new(), tokio::sync::Semaphore::new(1));
            let api = Arc::new(Api {
                service: service.clone(),
                gate: self.gate,
                answers,
                loops: caches::Loops::new(),
                latest_diff: Default::default(),
                refusal: refusal.clone(),
                uploads,
            });
            let router = Router::from(routes())
                .merge(pages::routes(openapi))
                .layer(CatchPanicLayer::custom(|_| Kind::Internal.because("see the server's log").into_response()))
                .layer(from_fn_with_state(api.clone(), attend))
                .with_state(api);
            let listener = self.listener.tap_io(|connection| drop(connection.set_nodelay(true)));
            let serve = axum::serve(listener, router.into_make_service())
                .with_graceful_shutdown(service.stopping.clone().cancelled_owned());
            let serve = async {
                tokio::select! {
                    served = serve => served.map_err(Error::io("the server")),
                    // A client that never finishes its request does not hold up the shutdown.
                    () = async { service.stopped.cancelled().await; tokio::time::sleep(Duration::from_secs(2)).await } => Ok(()),
                    () = service.keep_house() => Ok(()),
                }
            };
            tokio::try_join!(work, serve).map(drop)
        })
    }
}

/// Around every request: who may ask, one form for errors, and the records.
async fn attend(State(api): Shared, mut request: Request, next: Next) -> Response {
    let (started, method, route) =
        (Instant::now(), request.method().clone(), request.extensions().get::<MatchedPath>().cloned());
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let mut response = match api.gate.admit(request.headers(), route) {
        Ok(right) => {
            request.extensions_mut().insert(right);
            as_problem(next.run(request).await).await
        }
        Err(problem) => problem.into_response(),
    };
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    api.service.metrics.requests.get_or_create(&Exchange { route: route.into(), status }).observe(seconds);
    match response.extensions().get::<Problem>() {
        Some(problem) if status >= 500 => {
            tracing::error!(%method, route, status, seconds, problem.detail, "request failed")
        }
        Some(problem) => tracing::info!(%method, route, status, seconds, problem.title, "request refused"),
        None => tracing::debug!(%method, route, status, seconds, "request"),
    }
    response
}

/// Rewrites axum's own refusals, which are plain text.
async fn as_problem(response: Response) -> Response {
    if !response.status().is_client_error() || response.extensions().get::<Problem>().is_some() {
        return response;
    }
    let (head, body) = response.into_parts();
    let text = axum::body::to_bytes(body, 1 << 16).await.unwrap_or_default();
    let problem = match head.status {
        StatusCode::METHOD_NOT_ALLOWED => Kind::Method.because("/api/v1/docs lists the methods of each path"),
        _ => Kind::Usage.because(String::from_utf8_lossy(&text)),
    };
    problem.into_response()
}
