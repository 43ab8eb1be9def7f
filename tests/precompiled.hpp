#pragma once

// Parsed once for all test programs. Each file still includes what it uses.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <future>
#include <nlohmann/json.hpp>
#include <random>

// Otherwise each program would generate this code again. precompiled.cpp has it.
extern template class nlohmann::basic_json<>;
