//! How decision documents are read: their places, their statuses and their digests.

mod digest_v1;
mod digest_v2;
mod forms;
mod places;
