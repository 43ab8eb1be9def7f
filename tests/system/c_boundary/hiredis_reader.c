// What module and service rely on when they feed hiredis from their own sockets. It must hold for
// 0.14 and 1.x alike.

#include <cmocka.h>
#include <hiredis/hiredis.h>
#include <string.h>

static int create_reader(void** state) {
  *state = redisReaderCreate();
  return *state == NULL;
}

static int free_reader(void** state) {
  redisReaderFree(*state);
  return 0;
}

// Stands for a socket. NULL means that nothing more has come.
static const char* receive(void) {
  return mock_ptr_type(const char*);
}

// NULL until a whole reply has come, and after a protocol error.
static redisReply* next_reply(redisReader* reader) {
  void* reply = NULL;
  while (redisReaderGetReply(reader, &reply) == REDIS_OK && reply == NULL) {
    const char* bytes = receive();
    if (bytes == NULL) break;
    redisReaderFeed(reader, bytes, strlen(bytes));
  }
  return reply;
}

static void expect_reply(redisReader* reader, int type, const char* text) {
  redisReply* reply = next_reply(reader);
  assert_non_null(reply);
  assert_int_equal(reply->type, type);
  if (text != NULL) assert_string_equal(reply->str, text);
  freeReplyObject(reply);
}

static void gives_nothing_until_a_reply_is_whole(void** state) {
  will_return(receive, "$1");
  will_return(receive, "0\r\nhttps:");
  will_return(receive, NULL);
  assert_null(next_reply(*state));
  will_return(receive, "//a.\r");
  will_return(receive, "\n");
  expect_reply(*state, REDIS_REPLY_STRING, "https://a.");
}

static void keeps_pipelined_replies_in_order(void** state) {
  will_return(receive, "$1\r\na\r\n$-1\r\n-MOVED 1 b:2\r\n$0\r\n\r\n");
  expect_reply(*state, REDIS_REPLY_STRING, "a");
  expect_reply(*state, REDIS_REPLY_NIL, NULL);
  expect_reply(*state, REDIS_REPLY_ERROR, "MOVED 1 b:2");
  expect_reply(*state, REDIS_REPLY_STRING, "");
}

static void stays_failed_after_another_protocol(void** state) {
  redisReader* reader = *state;
  will_return(receive, "HTTP/1.1 400 Bad Request\r\n");
  assert_null(next_reply(reader));
  assert_int_equal(reader->err, REDIS_ERR_PROTOCOL);
  assert_int_equal(redisReaderFeed(reader, "+OK\r\n", 5), REDIS_ERR);
}

// A record is binary, and a code may hold anything that the grammar allows.
static void formats_any_bytes_as_one_argument(void** state) {
  const char* words[] = {"SET", "a b%s", "\0\r\n*1"};
  const size_t sizes[] = {3, 5, 5};
  char* command = NULL;
  const long long size = redisFormatCommandArgv(&command, 3, words, sizes);
  redisReaderFeed(*state, command, (size_t)size);
  redisFreeCommand(command);

  redisReply* parsed = next_reply(*state);
  assert_non_null(parsed);
  assert_int_equal(parsed->elements, 3);
  for (size_t i = 0; i < 3; ++i) {
    assert_int_equal(parsed->element[i]->len, sizes[i]);
    assert_memory_equal(parsed->element[i]->str, words[i], sizes[i]);
  }
  freeReplyObject(parsed);
}

#define reader_test(name) cmocka_unit_test_setup_teardown(name, create_reader, free_reader)

int main(void) {
  const struct CMUnitTest tests[] = {
      reader_test(gives_nothing_until_a_reply_is_whole),
      reader_test(keeps_pipelined_replies_in_order),
      reader_test(stays_failed_after_another_protocol),
      reader_test(formats_any_bytes_as_one_argument),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
