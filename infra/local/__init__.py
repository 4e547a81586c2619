"""A Kafka broker and a Redis server on loopback, for `make stack`, the tests and the benchmarks."""
