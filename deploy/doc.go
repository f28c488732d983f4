// Package deploy holds the Dockerfile and the Helm chart. Its only Go code is the tests, which
// install the chart with Helm on a real API server and run the programs as its pods would.
package deploy
