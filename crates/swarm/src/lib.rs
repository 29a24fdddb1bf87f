//! The work that acts on a swarm's behalf, in a process of its own and never in the server.

pub mod land;
