//go:build !linux && !darwin

package undo

import "math"

func freeBytes(string) int64 { return math.MaxInt64 }
