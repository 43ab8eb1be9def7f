#include "tools/up/supervisor.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/stop.hpp"

namespace edgelink {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kQuickPoll{20};
constexpr std::chrono::milliseconds kIdlePoll{250};
// PostgreSQL may have a long log to replay.
constexpr std::chrono::minutes kStartLimit{10};
constexpr std::chrono::seconds kStopLimit{15};
constexpr std::size_t kShownLogBytes = 2000;

}  // namespace

Workspace::Workspace(const std::string& directory) {
  umask(S_IRWXG | S_IRWXO);
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) throw std::system_error(error, "cannot make the directory " + directory);
  directory_ = std::filesystem::canonical(directory);
  lock_ = open("lock", "a");
  if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0) {
    throw std::runtime_error("another `edgelink up` is using " + directory_ +
                             "; stop it, or choose another directory with --dir");
  }
}

std::string Workspace::read(std::string_view name) const {
  std::ostringstream contents;
  contents << std::ifstream(path(name)).rdbuf();
  return contents.str();
}

std::string Workspace::write(std::string_view name, std::string_view contents) const {
  const std::string draft = std::string(name) + ".new";
  const OpenFile file = open(draft, "w");
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path(name));
  }
  std::filesystem::rename(path(draft), path(name));
  return path(name);
}

OpenFile Workspace::open(std::string_view name, const std::string& mode) const {
  std::FILE* file = std::fopen(path(name).c_str(), (mode + "e").c_str());
  if (file == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot open " + path(name));
  }
  return {file, [](std::FILE* opened) { std::fclose(opened); }};
}

std::string Workspace::make_folder(std::string_view name) const {
  std::filesystem::create_directories(path(name));
  return path(name);
}

std::string Workspace::password(std::string_view name) const {
  if (!has(name)) write(name, random_text(32) + "\n");
  return read_secret_file(path(name));
}

Supervisor::~Supervisor() {
  for (; !running_.empty(); running_.pop_back()) {
    Running& newest = running_.back();
    newest.process.signal(newest.program.stop_signal);
    const auto deadline = SteadyClock::now() + kStopLimit;
    while (!newest.process.status() && SteadyClock::now() < deadline) {
      std::this_thread::sleep_for(kQuickPoll);
    }
  }
}

Supervisor::Running& Supervisor::launch(Program& program) {
  const std::string log_name = program.name + ".log";
  const OpenFile log = workspace_.open(log_name, "a");
  program.options.errors = fileno(log.get());
  if (program.options.output < 0) program.options.output = program.options.errors;
  program.options.signal_when_orphaned = program.stop_signal;
  return running_.emplace_back(program, std::filesystem::file_size(workspace_.path(log_name)));
}

std::string Supervisor::run(Program program) {
  const OpenFile output = workspace_.open("output", "w+");
  std::filesystem::remove(workspace_.path("output"));
  program.options.output = fileno(output.get());
  Running& task = launch(program);
  while (!task.process.status()) {
    pause_and_check(kQuickPoll, &task);
  }
  if (task.process.status() != 0) fail(task, "failed");
  running_.pop_back();

  std::string text(static_cast<std::size_t>(lseek(program.options.output, 0, SEEK_END)), '\0');
  if (pread(program.options.output, text.data(), text.size(), 0) != std::ssize(text)) {
    throw std::runtime_error("cannot read the output of " + program.command.at(0));
  }
  return text;
}

void Supervisor::start(Program program, const std::function<bool(pid_t)>& ready) {
  const Running& server = launch(program);
  const auto deadline = SteadyClock::now() + kStartLimit;
  do {
    pause_and_check(kQuickPoll);
    if (SteadyClock::now() > deadline) fail(server, "did not become ready");
  } while (!ready(server.process.pid()));
}

void Supervisor::watch(const std::function<void()>& meanwhile) {
  while (true) {
    pause_and_check(kIdlePoll);
    meanwhile();
  }
}

void Supervisor::pause_and_check(std::chrono::milliseconds duration, const Running* may_end) {
  if (!pause_for(duration, stop_)) throw Interrupted();
  for (Running& running : running_) {
    const std::optional<int> status = running.process.status();
    if (status && &running != may_end) {
      fail(running, "ended with status " + std::to_string(*status));
    }
  }
}

void Supervisor::fail(const Running& running, const std::string& what) const {
  const std::string path = workspace_.path(running.program.name + ".log");
  const std::size_t size = std::filesystem::file_size(path);
  std::ifstream log(path);
  log.seekg(static_cast<std::streamoff>(
      std::max(running.log_start, size - std::min(size, kShownLogBytes))));
  const std::string tail(std::istreambuf_iterator<char>(log), {});
  throw std::runtime_error(running.program.name + " " + what + ". The end of " + path + ":\n" +
                           std::string(trimmed(tail)));
}

}  // namespace edgelink
