//! Tests of the built binary. They form one program, so that it is linked once.
#![allow(clippy::unwrap_used)]

mod agreement;
mod card;
mod check;
mod compare;
mod corpus;
mod credentials;
mod discovery;
mod failures;
mod formats;
mod generated;
mod mock;
mod support;
mod tls;
mod trace;
