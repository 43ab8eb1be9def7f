#pragma once

#include <array>
#include <atomic>
#include <string>

#include "create-service/links/domains/domains.hpp"
#include "tools/import/batch.hpp"
#include "tools/import/remote/retrying_client.hpp"

namespace edgelink {

// Asks an edge for each link as it was printed, and rejects those that answer differently from
// their row. It sends HEAD, which is no click, and follows no redirect.
class EdgeVerifier final : public BatchSink {
 public:
  // `edge` is a scheme, host and port.
  EdgeVerifier(std::string edge, const Domains& domains);

  // Throws InputError if the edge cannot be reached, or has failed to answer for 20 links.
  void take(Batch& batch, ImportCounts& counts) override;

 private:
  std::string difference(RetryingClient& client, const ImportedLink& imported);

  std::string edge_;
  const Domains& domains_;
  std::array<RetryingClient, 4> clients_;  // one for each connection
  std::atomic<int> failures_ = 0;
};

}  // namespace edgelink
