// Service is an example of a web service that runs one agent for several users, with typed
// tools and approvals over HTTP. It listens on loopback, and by default on a scripted model.
//
// A user is whoever holds a token that is made and printed at the start. That stands in
// for a real sign-in, and is not one: there is no TLS, no expiry and no rate limit.
package main

import (
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
)

func main() {
	port := flag.String("port", "8080", "the loopback `port`")
	homes := flag.String("homes", "homes", "the `folder` that holds a Corral home for each user")
	live := flag.Bool("live", false, "use the model that the environment names, not the scripted one")
	flag.Parse()

	options := corral.Options{Home: *homes, Tools: newShop().tools()}
	if !*live {
		options.Endpoint = scriptedModel().Endpoint()
	}
	agent, err := corral.New(spec(), options)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", *port))
	if err != nil {
		log.Fatal(err)
	}
	north, south := rand.Text(), rand.Text()
	fmt.Printf("export URL=http://%s NORTH=%s SOUTH=%s\n", listener.Addr(), north, south)

	s := &service{agent: agent, homes: *homes, tokens: map[string]string{"north": north, "south": south}}
	server := &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}

// spec grants no folder, host or shell: the agent has only the shop's tools, and may ask.
func spec() corral.Spec {
	return corral.Spec{
		Name:           "support",
		Prompt:         "You help a customer with their orders.",
		SettingSources: corral.List{}, // nothing from the folder that the service runs in
		Limits:         corral.Limits{MaxTurns: 20, ApprovalTimeout: corral.Duration(5 * time.Minute)},
	}
}

// scriptedModel tries to refund order 17, whoever asks and whatever they ask for.
func scriptedModel() *corraltest.Model {
	return corraltest.NewModel(
		corraltest.Call("list_orders", nil),
		corraltest.Call("refund", refundInput{Order: 17}),
		corraltest.Say("That is all I can do for order 17."))
}
