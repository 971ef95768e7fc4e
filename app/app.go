// Package app is the entry point for a main package that builds the program with its own choice of routing classes.
package app

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/workspace-routing/workspace-routing/internal/cli"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Main runs the command line with the given routing classes, and exits with status 1 if it fails.
func Main(solvers ...solver.Solver) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)
	if err := cli.Command(solvers).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}
