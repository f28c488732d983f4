// Package process tests and times the core and the mock shim as separate programs, over TCP.
//
// These environment variables ask for more:
//
//	ALLOT_FAULTS      how many faults the seeded fault test injects, such as 1000
//	ALLOT_FAULT_SEED  its seed
//	ALLOT_TRACE       a directory with the files of cluster-trace-gpu-v2023, for BenchmarkTrace
package process
