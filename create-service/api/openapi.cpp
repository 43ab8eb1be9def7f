#include "create-service/api/openapi.hpp"

#include <string_view>

#include "create-service/base/embedded.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {

Json openapi_document() {
  Json document = Json::object();
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.ends_with("openapi.json")) document.update(Json::parse(file.contents), true);
  }
  document["info"]["version"] = program_version();

  const Json paths = document["paths"];
  for (auto path = paths.begin(); path != paths.end(); ++path) {
    if (!path.key().starts_with("/api/links")) continue;
    Json copy = *path;
    for (Json& operation : copy) {
      if (operation.is_object()) operation.erase("operationId");  // must be unique
    }
    document["paths"][path.key().substr(std::string_view("/api").size())] = copy;
  }
  return document;
}

}  // namespace edgelink
