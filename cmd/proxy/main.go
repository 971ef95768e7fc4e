// Command proxy is the sidecar of class oidc. It runs in every protected workspace,
// so it is a program of its own, a fraction of the controller's size.
package main

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/sidecar"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

func main() {
	listen := flag.String("listen", ":14180", "address to serve on")
	directory := flag.String("directory", access.Directory, "where the routing's Secret is mounted")
	flag.Parse()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	if err := run(*listen, *directory, log); err != nil {
		log.Error("Stopped", "err", err)
		os.Exit(1)
	}
}

func run(listen, directory string, log *slog.Logger) error {
	// SIGINT ends the program at once. After SIGTERM it serves, and follows the policy, for as long as the apps do.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	terminating, stopTerminating := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stopTerminating()
	sidecar.LimitMemory(log)
	handler, err := sidecar.New(ctx, directory, log)
	if err != nil {
		return err
	}
	context.AfterFunc(terminating, func() {
		log.Info("Stopping once the apps have stopped")
		handler.WaitForApps(ctx)
		stop()
	})
	return web.Serve(ctx, listen, handler)
}
