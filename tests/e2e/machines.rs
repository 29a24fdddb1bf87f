//! One swarm on several machines, with the real Nomad and OpenSSH on loopback. These run only when
//! asked: `.ci/machines` does.

mod nomad;
mod ssh;

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::{Child, Command, Stdio},
    thread,
};

/// It is asked to end when this is dropped, so that it ends its own children.
struct Daemon(Child);

impl Daemon {
    /// Returns once it has printed `ready`.
    fn start(command: &mut Command, ready: &str) -> Daemon {
        let (output, writer) = std::io::pipe().unwrap();
        command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
        let daemon = Daemon(command.spawn().unwrap());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        let mut earlier = Vec::new();
        let is_ready =
            lines.by_ref().inspect(|it| earlier.push(it.clone())).any(|it| it.contains(ready));
        assert!(is_ready, "{command:?} ended: {earlier:#?}");
        thread::spawn(move || lines.count());
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = Command::new("kill").args(["-TERM", &self.0.id().to_string()]).status();
        _ = self.0.wait();
    }
}

fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.each_ref().map(|it| it.local_addr().unwrap().port())
}
