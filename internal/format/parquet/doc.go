// Package parquet reads and writes Parquet files in the Arrow form of the logical types.
//
// Reading takes pages and footers from arrow-go and assembles the values here. Its pqarrow package
// cannot read INT96 past the year 2262 or bound a batch in bytes, and it links gRPC.
//
// Writing takes the footer from arrow-go and encodes the pages here. On TPC-H lineitem, pqarrow
// needs over five times the CPU for a file of the same size (BenchmarkWrite has the same shape).
package parquet
