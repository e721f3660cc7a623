package corraltest_test

import (
	"testing"

	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/internal/store/runfiles"
)

func TestFilesAreAStore(t *testing.T) { corraltest.Store(t, runfiles.Store{Home: t.TempDir()}) }
