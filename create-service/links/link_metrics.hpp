#pragma once

#include "create-service/base/metrics.hpp"

namespace edgelink {

inline Counter link_writes{
    "edgelink_link_writes_total",
    "Links written, by action: create, edit, transfer, disable, restore or erase.",
    {"action"}};

inline Counter code_collisions{"edgelink_code_collisions_total",
                               "Generated codes that were taken, and so were drawn again."};

inline Counter create_refusals{"edgelink_create_refusals_total",
                               "Links not created, alone or in a batch, by the status given.",
                               {"status"}};

inline Counter create_repeats{
    "edgelink_create_repeats_total",
    "Creates answered with an earlier result, by cause: idempotency_key or reuse.",
    {"cause"}};

inline Histogram create_group_links{"edgelink_create_group_links",
                                    "Links asked for in each create transaction.",
                                    {},
                                    {1, 4, 16, 64, 256, 1000}};

}  // namespace edgelink
