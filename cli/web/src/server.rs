//! Listening on loopback.

use std::{
    net::{Ipv4Addr, TcpListener},
    path::Path,
    sync::Arc,
};

use cycle_core::{Check, Failure, text};
use cycle_ops::{Error, RealPath, Result, in_agent_shell};

use crate::{
    bridge,
    poller::keep_in_step,
    router::router,
    state::{Board, Notices, Secret},
    watching::Watching,
};

/// A server that is bound to its port. Connections wait until [`Server::run`].
pub struct Server {
    listener: TcpListener,
    board: Board,
}

fn address(port: u16) -> String {
    format!("{}:{port}", Ipv4Addr::LOCALHOST)
}

impl Server {
    /// Port 0 is any free one.
    pub fn bind(dir: &Path, port: u16) -> Result<Self> {
        let unusable = |error: std::io::Error| {
            let message = match error.kind() {
                std::io::ErrorKind::AddrInUse => format!("port {port} is in use, perhaps by another board"),
                _ => format!("the board cannot listen on {}: {error}", address(port)),
            };
            Failure::of(Check::Port, message).fix("cycle board --port 0, which picks a free one")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(unusable)?;
        listener.set_nonblocking(true).map_err(unusable)?;
        let token = std::env::var(bridge::TOKEN).unwrap_or_default();
        let token = text::without_bom(&token).trim();
        let board = Board {
            dir: dir.real_path().map_err(Error::io(dir))?,
            port: listener.local_addr().map_err(unusable)?.port(),
            is_agent: in_agent_shell(),
            secret: Secret::random()?,
            cookie: Secret::random()?,
            csrf: Secret::random()?,
            intake_token: (!token.is_empty()).then(|| Secret::from(token)),
            notices: Notices::default(),
            watching: Watching::default(),
        };
        Ok(Self { listener, board })
    }

    pub fn port(&self) -> u16 {
        self.board.port
    }

    /// The URL to open in a browser. It contains the secret.
    pub fn url(&self) -> String {
        format!("http://{}/?secret={}", address(self.port()), self.board.secret.reveal())
    }

    /// The URL at which a program files tasks; `None` if no intake token is set.
    pub fn intake_url(&self, anchor: &cycle_core::Anchor) -> Option<String> {
        self.board.intake_token.as_ref().map(|_| format!("http://{}/v1/{}", address(self.port()), bridge::path(anchor)))
    }

    /// Whether it syncs by itself. A page can switch this too.
    pub fn set_watching(&self, is_on: bool) {
        self.board.watching.set(is_on);
    }

    /// Serves until the process is ended.
    pub fn run(self) -> Result<()> {
        let (name, Self { listener, board }) = (address(self.port()), self);
        let board = Arc::new(board);
        let watched = board.clone();
        std::thread::Builder::new().spawn(move || keep_in_step(&watched)).map_err(Error::io(&name))?;
        let served = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
            runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router(board)).await })
        });
        served.map_err(Error::io(name))
    }
}
