#pragma once

#include "create-service/links/link_row.hpp"
#include "tools/cli/command.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {

// In the order in which help and references list them.
std::vector<Command> all_commands();

Command migrate_command();
std::vector<Command> key_commands();
std::vector<Command> link_commands();
std::vector<Command> domain_commands();
std::vector<Command> block_commands();
std::vector<Command> edge_commands();
std::vector<Command> purge_commands();
std::vector<Command> click_commands();
Command warm_command();

inline Option code_argument() {
  return {.name = "CODE", .help = "The link's code, or its short URL.", .required = true};
}

inline Option reason_option() {
  return {.name = "--reason", .value = "TEXT", .help = "Why, for the link's history."};
}

// Its fields and its history, or with --json the same as JSON.
void print_link(Service& service, const Arguments& arguments, const Link& link);

// --wait and --timeout, for a command that changes a link's answer.
std::vector<Option> wait_options();

// Makes the change and prints the link. With --wait it prints each layer's state instead, and
// throws unless all confirm the change in time.
void change_link(Service& service, const Arguments& arguments,
                 const std::function<Link(const Link&)>& change);

// The same wait, after a change of a domain.
void prove_domain_change(Service& service, const Arguments& arguments, Duration timeout);

// The link that CODE and --domain name.
Link named_link(Service& service, const Arguments& arguments);

// The user who runs the command, with every right.
Caller command_caller();

// Shows how far a change of the filter's links has come, until it is destroyed.
BulkRun with_progress(Service& service, LinkFilter filter);

// "1 link", "2 links".
std::string link_count(std::size_t count);

}  // namespace edgelink
