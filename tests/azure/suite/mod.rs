//! What a program sees alike, whether its client is embedded or connected.

mod hubs;
mod processors;
mod receiving;
mod sending;
mod sessions;
mod transactions;
