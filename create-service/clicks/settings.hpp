#pragma once

#include "create-service/base/settings.hpp"
#include "create-service/clicks/click_jobs.hpp"

namespace edgelink {

inline std::vector<Setting> click_settings() {
  return {
      {.name = "clicks.keep_minutes",
       .type = SettingType::kDuration,
       .fallback = "2d",
       .help = "How long counts by the minute are kept. Their clicks stay in the hours and days.",
       .min = 3'600'000},
      {.name = "clicks.keep_days",
       .type = SettingType::kDuration,
       .fallback = "1825d",
       .help = "How long counts by the hour and day, referrers, countries and devices are kept. "
               "Their clicks stay in each link's total.",
       .min = 24 * 3'600'000},
      {.name = "clicks.keep_log_hits",
       .type = SettingType::kDuration,
       .fallback = "30d",
       .help =
           "How long a hit from a CDN log is remembered after its import. Once it is forgotten, "
           "no hit as old as it is counted.",
       .min = 24 * 3'600'000},
      {.name = "clicks.interval",
       .type = SettingType::kDuration,
       .fallback = "1s",
       .help = "How often the edges' clicks are counted. Under load it stretches to 5s.",
       .min = 10,
       .max = kLongestClickRound.count()},
      {.name = "clicks.bots",
       .type = SettingType::kTextList,
       .help = "More User-Agent substrings that mark a bot in CDN logs. Give the same ones as to "
               "`edgelink_bot`."},
      {.name = "kafka.brokers",
       .help = "Kafka's brokers, as `host:port` with commas between. If it is set, every counted "
               "click is published."},
      {.name = "kafka.topic", .fallback = "edgelink.clicks", .help = "The topic for clicks."},
      {.name = "kafka.properties",
       .type = SettingType::kTextList,
       .help = "librdkafka's own settings, such as `security.protocol=SASL_SSL`."},
      {.name = "kafka.property_files",
       .type = SettingType::kTextList,
       .help = "The same for secrets, each with the file that holds it: "
               "`sasl.password=/etc/edgelink/kafka`."},
      {.name = "kafka.backlog_megabytes",
       .type = SettingType::kInteger,
       .fallback = "1024",
       .help = "How much PostgreSQL keeps for Kafka while it is down. Beyond that the oldest "
               "clicks go unpublished.",
       .min = 1,
       .max = 1 << 20}};
}

}  // namespace edgelink
