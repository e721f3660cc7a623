// Package contain runs code that may panic or never return.
package contain

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Outcome is what a function returned. A panic is an error.
type Outcome[T any] struct {
	Value T
	Err   error
}

// Call turns a panic into an error. It is for work that is sure to end.
func Call[T any](work func() (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return work()
}

// Go runs work on a goroutine of its own. Nobody need wait for the outcome.
func Go[T any](work func() (T, error)) <-chan Outcome[T] {
	done := make(chan Outcome[T], 1)
	go func() {
		outcome := Outcome[T]{Err: errors.New("it ended without returning")}
		defer func() { done <- outcome }()
		outcome.Value, outcome.Err = Call(work)
	}()
	return done
}

// Do waits for work. Once ctx has ended, it waits no longer than grace.
func Do[T any](ctx context.Context, grace time.Duration, work func() (T, error)) (T, error) {
	done := Go(work)
	var outcome Outcome[T]
	select {
	case outcome = <-done:
	case <-ctx.Done():
		select {
		case outcome = <-done:
		case <-time.After(grace):
			outcome.Err = context.Cause(ctx)
		}
	}
	return outcome.Value, outcome.Err
}
