//! Tests of the built binary. They form one program, so that it is linked once.
#![allow(clippy::unwrap_used)]

mod agreement;
mod auth;
mod broken_answers;
mod capture_files;
mod card;
mod card_rules;
mod check;
mod clients;
mod closed_connections;
mod compare;
mod compare_shortfall;
mod conversations;
mod corpus;
mod credentials;
mod dialects;
mod discovery;
mod dropped_streams;
mod encodings;
mod env_proxy;
mod exit_codes_in_reports;
mod extensions;
mod failed_tasks;
mod failures;
mod foreign_host;
mod formats;
mod front_ends;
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
mod probe_findings;
mod probe_lax;
mod probe_recall;
mod probe_unchecked;
mod protocols;
mod proxy;
mod readers;
mod replay;
mod replay_order;
mod saved;
mod send;

mod serve;
mod server_requests;
#[cfg(unix)]
mod signals;
mod signatures;
mod size_limits;
mod split_secrets;
mod suite;
mod support;
#[cfg(unix)]
mod taps;
mod task_pages;
mod tasks;
mod tls;
mod token_servers;
mod trace;
#[cfg(unix)]
mod traced_sides;
mod ui;
mod waiting_tasks;
