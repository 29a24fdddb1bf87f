//! How decision documents are read: their places, their statuses and their digests.

mod digest;
mod forms;
mod places;
