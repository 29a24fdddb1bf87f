//! A loopback proxy that a test can cut and mend, as a network between two machines.

use std::{
    io,
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

/// Its connections, or nothing while it is cut.
pub(crate) struct Cable(Arc<Mutex<Option<Vec<TcpStream>>>>);

impl Cable {
    pub(crate) fn new(listener: TcpListener, to_port: u16) -> Cable {
        let connections = Arc::new(Mutex::new(Some(Vec::new())));
        let open = connections.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Some(open) = &mut *open.lock().unwrap() else { continue };
                let Ok(far) = TcpStream::connect(("127.0.0.1", to_port)) else { continue };
                forward(&near, &far);
                forward(&far, &near);
                open.extend([near, far]);
            }
        });
        Cable(connections)
    }

    pub(crate) fn cut(&self) {
        for stream in self.0.lock().unwrap().take().into_iter().flatten() {
            _ = stream.shutdown(Shutdown::Both);
        }
    }

    pub(crate) fn mend(&self) {
        self.0.lock().unwrap().get_or_insert_default();
    }
}

fn forward(from: &TcpStream, to: &TcpStream) {
    let [mut from, mut to] = [from, to].map(|it| it.try_clone().unwrap());
    thread::spawn(move || {
        _ = to.set_nodelay(true).and_then(|()| io::copy(&mut from, &mut to));
        _ = to.shutdown(Shutdown::Both);
    });
}
