#pragma once

// Parsed once for all test programs. Each file still includes what it uses.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <future>
#include <nlohmann/json.hpp>
#include <random>
