package node

import (
	"cmp"
	"maps"
	"os"
	"strconv"
	"strings"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

const standardPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment returns all of a task's variables: the account's, under the node's, under the job's,
// under the facts that only the agent knows.
func (a *Agent) environment(r *record, launch *heddlev1.Launch, which *heddlev1.Task, as login, workdir string) map[string]string {
	env := map[string]string{"HOME": cmp.Or(as.home, "/"), "USER": as.name, "LOGNAME": as.name, "PATH": standardPath}
	if r.Account == nil {
		env["PATH"] = cmp.Or(os.Getenv("PATH"), standardPath)
	}
	if len(r.GPUs) > 0 {
		env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID" // Or else CUDA numbers them differently from nvidia-smi.
	}
	maps.Copy(env, a.options.Env)
	maps.Copy(env, launch.GetProcess().GetEnv())
	maps.Copy(env, map[string]string{
		"PWD":                 workdir,
		"HEDDLE_APP_ID":       r.App.ID,
		"HEDDLE_APP_NAME":     launch.GetAppName(),
		"HEDDLE_CONTAINER_ID": r.Container,
		"HEDDLE_NODE":         string(a.spec.ID),
		"HEDDLE_TASK_GROUP":   r.Group,
		"HEDDLE_TASK_INDEX":   decimal(r.Index),
		"HEDDLE_TASK_ATTEMPT": decimal(r.Attempt),
		"HEDDLE_CPU_CORES":    strconv.FormatFloat(float64(r.Resources[resource.CPU])/float64(resource.Core), 'f', -1, 64),
		"HEDDLE_MEMORY_BYTES": decimal(r.Resources[resource.Memory]),
		gpuVariable:           strings.Join(r.GPUs, ","),
	})
	if gang := launch.GetGang(); gang != nil {
		env["HEDDLE_GANG_SIZE"] = decimal(gang.GetSize())
		env["HEDDLE_GANG_HOST_COUNT"] = decimal(gang.GetHostCount())
		env["HEDDLE_GANG_HOSTS"] = strings.Join(gang.GetHosts(), ",")
	}
	if gang := launch.GetGang(); gang.GetRank0Address() != "" { // An older manager gives no ranks.
		env["HEDDLE_RANK"], env["HEDDLE_LOCAL_RANK"] = decimal(which.GetRank()), decimal(which.GetLocalRank())
		env["HEDDLE_RANK0_ADDR"], env["HEDDLE_RANK0_PORT"] = gang.GetRank0Address(), decimal(int64(gang.GetRank0Port()))
	}
	if launch.GetMaster() {
		env["HEDDLE_SERVER"] = a.manager.Servers
		if a.manager.Insecure {
			env["HEDDLE_INSECURE"], env["HEDDLE_USER"] = "1", launch.GetUser()
		}
	}
	if launch.GetCredential() != "" {
		env["HEDDLE_CREDENTIALS"] = r.Scratch.credentials()
	}
	return env
}

func decimal[N ~int32 | ~int64](n N) string { return strconv.FormatInt(int64(n), 10) }
