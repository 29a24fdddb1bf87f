//! The task tree's requests.

mod adding;
mod reading;
mod steering;
mod working;
