package harness

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for what must happen. Only a test that fails waits so long.
const Patience = 30 * time.Second

// Context bounds one call. It is not the test's own context, which ends before the cleanups run.
func Context(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// WaitUntil polls on the test's own goroutine, so that the condition may fail the test.
func WaitUntil(t *testing.T, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for !condition() {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
		time.Sleep(20 * time.Millisecond)
	}
}

// CloseAtEnd closes a client of Azure's when the test ends, before its server stops.
func CloseAtEnd(t *testing.T, client interface{ Close(context.Context) error }) {
	// Some tests have had the server end the link, which makes closing it an error.
	t.Cleanup(func() { _ = client.Close(Context(t)) })
}

// Numbered returns "prefix-0", "prefix-1" and so on.
func Numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return names
}
