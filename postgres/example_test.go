package postgres_test

import (
	"context"
	"encoding/hex"
	"log"
	"os"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/postgres"
)

// The commands, on the runs of a service. The same options suit corral.New.
func Example() {
	store, err := postgres.Connect(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()
	key, err := hex.DecodeString(os.Getenv("SIGNING_KEY")) // from `openssl rand -hex 32`
	if err != nil {
		log.Panic(err)
	}
	cli.Main(cli.Config{Spec: &corral.Spec{Name: "support"}, Options: corral.Options{Store: store, SigningKey: key}})
}
