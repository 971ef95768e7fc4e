package localcluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// Outage stops the API server, and starts it again after a while.
func (c *Cluster) Outage(ctx context.Context, length time.Duration) error {
	return c.withoutAPIServer(func() error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(length):
			return nil
		}
	})
}

// BackUpEtcd copies etcd's data. Restore puts it back, and with it the resource versions of that time.
func (c *Cluster) BackUpEtcd() (restore func() error, err error) {
	data, backup := c.environment.ControlPlane.Etcd.DataDir, filepath.Join(c.Dir, "backup")
	restore = func() error {
		return c.withoutEtcd(func() error { return errors.Join(os.RemoveAll(data), os.Rename(backup, data)) })
	}
	return restore, c.withoutEtcd(func() error { return os.CopyFS(backup, os.DirFS(data)) })
}

func (c *Cluster) withoutAPIServer(do func() error) error {
	apiServer := c.environment.ControlPlane.APIServer
	if err := apiServer.Stop(); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	// Start would treat the arguments of the last run as the caller's, and pass them twice.
	apiServer.Args = nil // It is deprecated, but Start fills it in.
	return apiServer.Start()
}

func (c *Cluster) withoutEtcd(do func() error) error {
	return c.withoutAPIServer(func() error {
		etcd := c.environment.ControlPlane.Etcd
		if err := errors.Join(etcd.Stop(), do()); err != nil {
			return err
		}
		etcd.Args = nil
		return etcd.Start()
	})
}
