// Service is an example of a web service that runs one agent for several users, with typed tools,
// streamed answers and approvals that wait. It listens on loopback. By default it keeps its runs
// in files and uses a scripted model, so it needs no key and no other program.
//
// A user is whoever holds a link that is printed at the start. That stands in for a real
// sign-in, and is not one: there is no TLS, no expiry and no rate limit.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/postgres"
	"github.com/corral/corral/runner"
	"github.com/corral/corral/temporal"
)

type settings struct {
	home, postgres, temporal string
	key                      string // signs the runs in PostgreSQL, and the users' tokens
	approvalTimeout          time.Duration
	endpoint                 corral.Endpoint
	logger                   *slog.Logger
}

func main() {
	s := settings{key: os.Getenv("SERVICE_KEY"), logger: slog.Default()}
	port := flag.String("port", "8080", "the loopback `port`")
	live := flag.Bool("live", false, "use the model that the environment names, not the scripted one")
	flag.StringVar(&s.home, "home", "service-home", "the `folder` for runs, without -postgres")
	flag.StringVar(&s.postgres, "postgres", "", "keep runs in the database at this `URL`; needs SERVICE_KEY")
	flag.StringVar(&s.temporal, "temporal", "", "work through the Temporal server at this `address`, beside any other replicas")
	flag.DurationVar(&s.approvalTimeout, "approval-timeout", time.Hour, "how long an approval waits before it counts as denied")
	flag.Parse()
	if !*live {
		s.endpoint = scriptedModel().Endpoint()
	}
	if err := serve(*port, s); err != nil {
		log.Fatal(err)
	}
}

func serve(port string, s settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return err
	}
	service, err := newService(ctx, s, newShop())
	if err != nil {
		return err
	}
	defer service.close() // the runs pause at a safe point
	for _, user := range users {
		fmt.Printf("%s: http://%s/#%s\n", user, listener.Addr(), service.token(user))
	}
	server := &http.Server{Handler: service.routes(), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func newService(ctx context.Context, s settings, shop *shop) (_ *service, err error) {
	switch {
	case s.postgres != "" && s.key == "":
		return nil, errors.New("-postgres needs SERVICE_KEY, the same on every replica: try $(openssl rand -hex 32)")
	case s.temporal != "" && s.postgres == "":
		return nil, errors.New("-temporal needs -postgres, so that every worker sees the same runs")
	case s.key == "":
		s.key = rand.Text()
	}
	service := &service{key: []byte(s.key), logger: s.logger}
	defer func() {
		if err != nil {
			service.close()
		}
	}()

	options := corral.Options{Home: s.home, Tools: shop.tools(), Endpoint: s.endpoint, Telemetry: corral.Telemetry{Logger: s.logger}}
	if s.postgres != "" {
		store, err := postgres.Connect(ctx, s.postgres)
		if err != nil {
			return nil, err
		}
		service.closers = append(service.closers, store.Close)
		options.Store, options.SigningKey = store, service.key
	}
	if service.agent, err = corral.New(spec(s.approvalTimeout), options); err != nil {
		return nil, err
	}

	config := runner.Config{Agent: service.agent, OnEvent: service.live.publish, Logger: s.logger}
	var stop func()
	if s.temporal == "" {
		service.runner, stop = runner.Start(config)
	} else if service.runner, stop, err = startWorker(ctx, s.temporal, config); err != nil {
		return nil, err
	}
	service.closers = append(service.closers, stop)
	return service, nil
}

// startWorker is runner.Start for any number of replicas.
func startWorker(ctx context.Context, address string, config runner.Config) (_ *runner.Client, stop func(), _ error) {
	const queue = "support"
	connection, err := client.DialContext(ctx, client.Options{HostPort: address, Logger: temporallog.NewStructuredLogger(config.Logger)})
	if err != nil {
		return nil, nil, err
	}
	w := worker.New(connection, queue, worker.Options{WorkerStopTimeout: 20 * time.Second})
	temporal.Register(w, config)
	if err := w.Start(); err != nil {
		connection.Close()
		return nil, nil, err
	}
	return temporal.NewClient(connection, queue, config), func() { w.Stop(); connection.Close() }, nil
}

// spec grants no folder, host or shell: the agent has only the shop's tools, and may ask.
func spec(approvalTimeout time.Duration) corral.Spec {
	return corral.Spec{
		Name:           "support",
		Prompt:         "You help a customer with their orders.",
		SettingSources: corral.List{}, // nothing from the folder that the service runs in
		Limits:         corral.Limits{ApprovalTimeout: corral.Duration(approvalTimeout)},
	}
}

// scriptedModel tries to refund order 17, whoever asks and whatever they ask for.
func scriptedModel() *corraltest.Model {
	return corraltest.NewSharedModel("support",
		corraltest.Together(corraltest.Say("Let me look at your orders."), corraltest.Call("list_orders", nil)),
		corraltest.Call("refund", refundInput{Order: 17, Reason: "The barometer arrived with a cracked glass."}),
		corraltest.Say("That is all I can do for order 17."))
}
