// Package bench measures Corral's own overhead, against a model that answers at once.
// The script bench/run installs the peers and runs these benchmarks and those of the other packages.
package bench
