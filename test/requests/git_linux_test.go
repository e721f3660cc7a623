package requests

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/test/testneed"
)

const repository = "https://forge.example.com/acme/app.git"

// newForge makes the project a clone of a private repository. Other requests than git's go to handler.
// It returns a function that runs git in the forge's copy.
func (tr *trial) newForge(handler http.HandlerFunc) (server *site, git func(args string) string) {
	root := tr.t.TempDir()
	backend := &cgi.Handler{
		Path: testneed.Program(tr.t, "git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=pat"},
	}
	server = newSite(tr.t, "forge.example.com", func(w http.ResponseWriter, r *http.Request) {
		switch _, _, isBasic := r.BasicAuth(); {
		case !strings.Contains(r.URL.Path, ".git/"):
			handler(w, r)
		case !isBasic || !hasToken(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			body, _ := io.ReadAll(r.Body) // CGI takes no chunks
			r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
			backend.ServeHTTP(w, r)
		}
	})
	bare := filepath.Join(root, "acme/app.git")
	tr.shell("git init -q -b main; git -c user.name=Pat -c user.email=pat@example.com commit -q --allow-empty -m first; " +
		"git clone -q --bare . " + bare + "; git -C " + bare + " config receive.advertisePushOptions true; git remote add origin " + repository)
	return server, func(args string) string { return tr.shell("git -C " + bare + " " + args) }
}

// storeGitLogin gives the user a credential helper that knows the token.
func (tr *trial) storeGitLogin() {
	tr.write(filepath.Join(os.Getenv("HOME"), ".gitconfig"), "[credential]\nhelper = \"!echo username=pat; echo password="+token+"; :\"\n")
}

func TestAPushGoesOnlyToListedBranchesAndIsNeverForced(t *testing.T) {
	tr := newTrial(t, corral.HTTPRule{URL: repository, Token: "FORGE_TOKEN", Push: []string{"agent/*"}})
	_, git := tr.newForge(nil)
	results := tr.run(
		"git fetch -q && git checkout -qb agent/fix && git commit -q --allow-empty -m second && git push -q origin agent/fix",
		// Git sends a probe and then chunks for a large push, and stores similar commits as deltas.
		"head -c 20000000 /dev/urandom > big; git add big; for i in $(seq 40); do git commit -q --allow-empty -m third -m \"$(seq 500) $i\"; done; git push -q origin agent/fix",
		"cd $TMPDIR && git clone -q --depth 1 -b agent/fix "+repository+" shallow && cd shallow && git commit -q --allow-empty -m fourth && git push -q; cd "+tr.project,
		"git -c protocol.version=0 pull -q origin agent/fix && git log -1 --format=pulled-%s",
		"git push origin agent/fix:main agent/fix:agent/other",
		"git push origin :agent/fix",
		"git tag agent/v1; git push origin agent/v1",
		"git commit -q --allow-empty -m fifth; git push -o merge origin agent/fix",
		"git reset -q HEAD~2; head -c 3000000 /dev/urandom > big; git commit -qam forced; git push -f origin agent/fix",
		"curl -s -d 'the source code' "+repository+"/git-upload-pack; curl -s -d 'the source code' "+repository+"/git-receive-pack",
	)
	holds(t, results[3], "pulled-fourth")
	for i, reason := range []string{"refs/heads/main is not a branch that may", "The push would delete", "refs/tags/agent/v1 is not", "The push has options", "The push to refs/heads/agent/fix may be forced"} {
		holds(t, results[4+i], "[remote rejected]", "(Corral's sandbox: Denied by the http rule. "+reason)
	}
	holds(t, results[9], "is a write", "the push cannot be read")
	same(t, "the forge's refs", git("for-each-ref '--format=%(refname:short) %(subject)'"), "agent/fix fourth\nmain first")
	same(t, "recorded verdicts", len(tr.judged), 10)
}

func TestAPushAsksOnceAndUsesTheUsersLogin(t *testing.T) {
	tr := newTrial(t, corral.HTTPRule{URL: repository, GitCredentials: true, Write: corral.WriteAsk})
	_, git := tr.newForge(nil)
	tr.shell("git remote set-url origin git@forge.example.com:acme/app.git")
	holds(t, tr.run("git fetch")[0], "credential helper gave none")

	tr.storeGitLogin()
	tr.answers = []corral.Reply{corral.Yes}
	results := tr.run("head -c 3000000 /dev/urandom > big; git add big; git commit -qm 'Fix the bug'; GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git push origin main 2>&1 | grep -a header | rev",
		"git commit -q --amend -m forced; git push -f origin main")
	same(t, "questions", len(tr.questions), 2)
	holds(t, tr.questions[0].Text, "fast-forwards the branch main", `"Fix the bug"`, "your git login")
	holds(t, tr.questions[1].Text, "OVERWRITE")
	same(t, "the forge's main", git("log -1 --format=%s main"), "Fix the bug")
	lacks(t, results[0]+tr.stored(), "noitazirohtuA", token)
}

func TestGhCreatesAPullRequestAfterQuestions(t *testing.T) {
	tr := newTrial(t,
		corral.HTTPRule{URL: repository, Token: "GH_ENTERPRISE_TOKEN", Push: []string{"agent/*"}},
		corral.HTTPRule{URL: "https://forge.example.com/api", Token: "GH_ENTERPRISE_TOKEN", Write: corral.WriteAsk})
	tr.addToolchainOf("gh")
	t.Setenv("GH_ENTERPRISE_TOKEN", token)
	created := make(chan string, 1)
	tr.newForge(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		switch query := string(body); {
		case !hasToken(r):
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(query, "createPullRequest"):
			created <- query
			fmt.Fprint(w, `{"data":{"createPullRequest":{"pullRequest":{"id":"P1","url":"https://forge.example.com/acme/app/pull/1"}}}}`)
		case strings.Contains(query, "RepositoryInfo"):
			fmt.Fprint(w, `{"data":{"repository":{"id":"R1","name":"app","owner":{"login":"acme"},"viewerPermission":"WRITE","defaultBranchRef":{"name":"main"}}}}`)
		default:
			fmt.Fprint(w, `{"data":{},"installed_version":"3.18.0"}`)
		}
	})
	for range 10 {
		tr.answers = append(tr.answers, corral.Yes)
	}
	result := tr.run("git checkout -qb agent/fix && git commit -q --allow-empty -m fix && git push -qu origin agent/fix && " +
		"GH_HOST=forge.example.com GH_NO_UPDATE_NOTIFIER=1 DO_NOT_TRACK=1 gh pr create --base main --head agent/fix --title 'Fix the bug' --body Why")[0]
	holds(t, result, "/acme/app/pull/1")
	if len(created) != 1 {
		t.Fatal("no pull request was created")
	}
	holds(t, tr.questions[len(tr.questions)-1].Text, <-created, "Fix the bug")
	t.Logf("gh asked %d questions", len(tr.questions))
}
