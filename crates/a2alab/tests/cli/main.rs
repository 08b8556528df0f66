//! Tests of the built binary. They form one program, so that it is linked once.
#![allow(clippy::unwrap_used)]

mod agreement;
mod auth;
mod capture_files;
mod card;
mod check;
mod compare;
mod compare_shortfall;
mod corpus;
mod credentials;
mod dialects;
mod discovery;
mod env_proxy;
mod exit_codes_in_reports;
mod extensions;
mod failed_tasks;
mod failures;
mod foreign_host;
mod formats;
mod generated;
mod grpc;
mod load;
mod load_limits;
mod load_results;
mod load_verdicts;
mod masking;
mod mcp;
mod mock;
mod mock_llm;
mod mock_llm_routes;
mod mock_script;
mod output_files;
mod probe;
mod probe_unchecked;
mod protocols;
mod proxy;
mod replay;
mod replay_order;
mod send;

mod serve;
mod server_requests;
#[cfg(unix)]
mod signals;
mod signatures;
mod split_secrets;
mod suite;
mod support;
mod task_pages;
mod tasks;
mod tls;
mod token_servers;
mod trace;
mod ui;
mod waiting_tasks;
