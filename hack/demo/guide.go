package main

import (
	"os"
	"text/template"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// tour has what the guide names, and the checks visit.
type tour struct {
	demo
	origins
	Login, Dashboard, Notebook, Lab string
	// Port is that of the dev server.
	Port int
	// Source is the command that sets up a shell.
	Source string
}

// commands are printed for a person, and run as they are by the check.
type commands struct{ LogIn, Token, Connect string }

func (t tour) Commands() commands {
	return commands{
		LogIn:   `workspace-routing auth login --ca-file "$CA" ` + t.Login,
		Token:   `curl -sS --cacert "$CA" -H "` + access.TokenHeader + `: $(workspace-routing token $API)" $API`,
		Connect: "echo hello | workspace-routing connect " + t.Echo,
	}
}

// guide fits a screen of 24 lines.
var guide = template.Must(template.New("").Parse(`
Paste the commands into a second terminal. The first sets their variables, PATH and KUBECONFIG.
BROWSER is a Chromium that trusts the demo's certificate. For another browser, see {{.Dashboard}}
     {{.Source}}
1. Home: choose ` + owner + `, who has studio (running), notebook (stopped) and lab.
     "$BROWSER" {{.Login}}
2. Port: open studio's editor, follow its link to port {{.Port}}, and confirm.
3. Stopped: open notebook's own URL, click "Start it", and go back to the tab that waits.
     "$BROWSER" {{.Notebook}}
4. Terminal: log in (in place of any stored login), call the API, and reach the TCP endpoint echo.
     {{.Commands.LogIn}}
     {{.Commands.Token}}
     {{.Commands.Connect}}
5. Share: on the home page, click studio's "Share or open a port". Share api with ` + stranger + `.
6. Link: on the same page, make a link to preview, and copy it.
7. Others: sign out, and repeat step 1 as ` + guest + `, then as ` + stranger + `.
   Sign out again, and open your link, which needs no account.
8. Sleep: lab sleeps after 30 s without use. Wake it as the owner, and then leave its tab alone.
   At the terminal, try workspace-routing with: doctor lab, stop lab, start lab, keep-awake lab --for 1h
     "$BROWSER" {{.Lab}}
Logins, tokens and shares are in "$LOG". This machine plays the pod: a port that you open leads to
that port on 127.0.0.1, and connect --listen needs a port other than echo's. Ctrl-C ends everything.
`))

func (t tour) printGuide() error { return guide.Execute(os.Stdout, t) }
