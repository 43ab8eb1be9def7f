#include "create-service/api/http/request_parser.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>

namespace edgelink {
namespace {

// The path and body of each request, then any refusal's status.
std::string read_in_pieces(std::string_view bytes, std::size_t piece) {
  std::optional<RequestParser> parser(std::in_place);
  std::string input;
  std::string seen;
  for (; !bytes.empty(); bytes.remove_prefix(std::min(piece, bytes.size()))) {
    input += bytes.substr(0, piece);
    RequestParser::ErrorCode error;
    while (!input.empty() && !error) {
      parser->max_body_bytes = 10;
      input.erase(0, parser->put(boost::asio::buffer(input), error));
      if (error || !parser->is_done()) continue;
      seen += parser->head.path + "=" + parser->body + " ";
      parser.emplace();
    }
    if (error && error != boost::beast::http::error::need_more) {
      return seen + std::to_string(parser->problem_for(error).status);
    }
  }
  return seen;
}

void expect_read_as(const std::string& bytes, const std::string& expected) {
  for (const std::size_t piece : {1, 7, 8192}) {
    EXPECT_EQ(read_in_pieces(bytes, piece), expected) << piece << ": " << bytes.substr(0, 200);
  }
}

constexpr const char* kChunkedHead = "POST /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";

TEST(RequestParser, FindsTheSameRequestsHoweverTheyArrive) {
  expect_read_as(std::string("GET http://host/a?b HTTP/1.1\r\n\r\n"
                             "POST /b HTTP/1.1\r\nContent-Length: 10\r\n\r\n0123456789") +
                     kChunkedHead + "2\r\nab\r\n1;x=y\r\nc\r\n0\r\n\r\nGET /d HTTP/1.0\r\n\r\n",
                 "/a?b= /b=0123456789 /c=abc /d= ");
}

TEST(RequestParser, BoundsEveryPart) {
  expect_read_as(std::string(kChunkedHead) + "6\r\nabcdef\r\n5\r\nabcde\r\n0\r\n\r\n", "413");
  expect_read_as("GET /" + std::string(17'000, 'a'), "431");
  std::string many = "GET / HTTP/1.1\r\n";
  std::string lengthy = many;
  for (int i = 0; i <= 100; ++i) {
    many += "h" + std::to_string(i) + ": 1\r\n";
    lengthy += "h: " + std::string(200, 'a') + "\r\n";
  }
  expect_read_as(many + "\r\n", "431");
  expect_read_as(lengthy + "\r\n", "431");
}

TEST(RequestParser, RefusesAnUnclearEndOfBody) {
  for (const std::string headers :
       {"Content-Length: 1\r\nContent-Length: 2", "Content-Length: -1", "Transfer-Encoding: gzip",
        "Content-Length: 1\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: chunked\r\nContent-Length: 1"}) {
    expect_read_as("POST / HTTP/1.1\r\n" + headers + "\r\n\r\n", "400");
  }
}

}  // namespace
}  // namespace edgelink
