#include "support/expect.hpp"
#include "support/scripted_machine.hpp"

// Stand-ins print what a large cluster would. tests/real has a real Slurm.
namespace gpuwhy::test {
namespace {

class LoginNode : public testing::Test {
protected:
    void SetUp() override {
        machine.remove_driver_libraries()
            .write_program("/bin/sinfo",
                           "echo 'c1|cpu|idle|(null)|(null)|none\ng1|lab|mixed|gpu:h100:8(S:0-1)|(null)|none\n"
                           "g2|old|idle|gpu:2|ib,v100|none\ng3|gpu|idle|gpu:a100:4,shard:8|(null)|none'")
            .write_program(
                "/bin/scontrol",
                "echo 'PartitionName=cpu Default=YES State=UP\nPartitionName=lab AllowAccounts=cryo State=UP\n"
                "PartitionName=old State=DRAIN\nPartitionName=gpu AllowAccounts=ALL State=UP'")
            .write_program("/bin/sbatch", "case $* in *lab*cryo*|*=gpu\\ *) ;; *job.sh) [ ! -e $SCRIPTED_ROOT/refuses "
                                          "] ;; *) echo Invalid account; exit 1; esac");
    }

    Judged check(const std::string& script) {
        return machine.write("/job.sh", "#!/bin/bash\n" + script + '\n').check({machine.path("/job.sh")});
    }

    ScriptedMachine machine{0};
};

TEST_F(LoginNode, IsSentToAPartitionThatIsOpenToTheUser) {
    EXPECT_TRUE(says(machine.check().about("access.not-allocated"),
                     {"srun --partition=gpu --gres=gpu:1 gpuwhy check", "#SBATCH --partition=gpu --gres=gpu:1"}));
    EXPECT_TRUE(says(machine.check().json, {"old has 2 x gpu (sm_70); but it is drain"}));
    machine.write_program("/bin/sacctmgr", "echo other; echo cryo");
    EXPECT_TRUE(says(machine.check().about("access.not-allocated"), {"--partition=lab --gres=gpu:1 --account=cryo"}));
}

TEST_F(LoginNode, AWatchedJobsCommandIsAdvisedWholeOrNotAtAll) {
    const auto advice = [&](const std::string& argument) {
        machine.write_program("/bin/job", "echo 'RuntimeError: No CUDA GPUs are available' >&2; exit 1");
        return watch_job(machine.launch({}), {}, {machine.path("/bin/job"), argument})
            .report.about("access.not-allocated");
    };
    EXPECT_TRUE(says(advice("a b"), {"--gres=gpu:1 " + machine.path("/bin/job") + " 'a b'"}));
    EXPECT_TRUE(says(advice(std::string(2000, 'a')), {"--gres=gpu:1 YOUR_PROGRAM"}));
}

TEST_F(LoginNode, ASilentControllerCostsAWaitAndIsNoPass) {
    machine.write_program("/bin/sinfo", "exec /bin/sleep 60");
    const auto judged = check("#SBATCH --gpus=1");
    EXPECT_EQ(judged.status, 3);
    EXPECT_TRUE(says(judged.gaps(), {"Slurm's partitions", "no answer"}));
    machine.write_program("/bin/sinfo", "echo Unable to contact slurm controller; exit 1");
    EXPECT_TRUE(says(machine.check().gaps(), {"Unable to contact"}));
}

TEST_F(LoginNode, ARightScriptPassesInAnySpelling) {
    for (const auto* script :
         {"#SBATCH -p gpu\n#SBATCH --gres=gpu:a100:4 # all\n\n# note\n#SBATCH -n 9\nmodule load cuda/12.4\nmpirun -n 9 "
          "x",
          "#SBATCH --partition cpu,gpu -G2\r\n##SBATCH -p cpu\r\nexport CUDA_VISIBLE_DEVICES=$SLURM_JOB_GPUS\r",
          "#SBATCH -p gpu -G 2 -n 2\nsrun --label x -n 1000\nmpirun --oversubscribe x -n 1000",
          "#SBATCH -pgpu -N 2 --gpus-per-node=4\nml purge\nsrun torchrun --nproc_per_node=4 x.py",
          "#SBATCH -p gpu --ntasks-per-node=4 --gpus-per-task=1\nsrun x",
          "#SBATCH --part=gpu -G 2 -N 1-2 --ntasks-per-node=2\n#SBATCH hetjob\n#SBATCH -p cpu\nmpirun -np 4 x # "
          "--nproc_per_node=8",
          "#SBATCH -p gpu -G 2 -n 2\nsrun python x.py -n 1000\nCUDA_VISIBLE_DEVICES=1 x &\nsbatch <<END\n#SBATCH -p "
          "cpu\nEND"}) {
        const auto judged = check(script);
        EXPECT_TRUE(finds(judged, {})) << script;
        EXPECT_EQ(judged.status, 0) << judged;
    }
}

TEST_F(LoginNode, EachMistakeOfAScriptIsNamed) {
    machine.write("/refuses", "");
    const std::string asks = "#SBATCH -p gpu --gpus=3 -n 8\n";
    for (const auto& [script, said] :
         Variables{{"#SBATCH -p gpu", "asks for no GPU"},
                   {"cd /\n#SBATCH --gpus=1", "ignores some"},
                   {"#SBATCH --gpus=1", "default partition cpu has no GPUs"},
                   {"#SBATCH -p cpu --gpus=1", "the partition cpu has no GPUs"},
                   {"#SBATCH -p gpus --gpus=1", "no partition called gpus"},
                   {"#SBATCH -p gpu --gpus=64", "sbatch refuses"},
                   {"#SBATCH -p gpu --gres=gpu:5", "no node with 5"},
                   {"#SBATCH -p gpu --gpus=h100:1", "of the type h100"},
                   {asks + "export CUDA_VISIBLE_DEVICES=0,1", "overwrites CUDA_VISIBLE_DEVICES"},
                   {asks + "module load gcc/12 cuda", "without a version"},
                   {asks + "read answer <<<yes\nmodule load cuda", "without a version"},
                   {asks + "mpirun --oversubscribe --mca btl self -x PATH -np 9 x", "starts 9 ranks"},
                   {asks + "srun x", "8 ranks do not share 3 GPUs"},
                   {asks + "mpirun --bind-to none -np 9 x", "starts 9 ranks, and asks for 8"},
                   {asks + "torchrun --nproc-per-node 4 x.py", "starts 4 workers"}}) {
        const auto judged = check(script);
        EXPECT_TRUE(says(judged.about("access.not-allocated") + judged.about("access.batch-script"), {said})) << script;
    }
}

TEST_F(LoginNode, AJobThatTheControllerHasForgottenIsTakenFromTheDatabase) {
    machine.write_program("/bin/scontrol", "echo Invalid job id specified; exit 1")
        .write_program("/bin/sacct", R"(case $* in *StdOut*) exit 1; esac
printf "00:10:00\t0:125\t%s\t78\ttrain\tg3\tgpu\tmem=4G\t%s\t01:00:00\tann\t$SCRIPTED_ROOT/work\n" 77_0 COMPLETED 77_1 OUT_OF_MEMORY)")
        .write("/work/slurm-77_1.out", "step 1\n");
    const auto judged = run_for_report(machine.launch({"explain", "--job", "77"}));
    EXPECT_EQ(judged.findings.at(0).cause, "memory.host-exhausted");
    EXPECT_TRUE(says(judged.json, {"slurm-77_1.out", "mem=4G", "1 of the array's 2 tasks failed"}));
}

TEST(NodeFault, OnlyAProvenFaultOfTheNodeFailsThePrologOrNhc) {
    const auto statuses = [](ScriptedMachine& machine) {
        auto launch = machine.link("/bin/gpuwhy", built("gpuwhy-scripted"))
                          .set("PATH", machine.path("/bin") + ":/usr/bin:/bin")
                          .launch({});
        launch.program = "/bin/bash";
        launch.arguments = {"-c",
                            "$0/slurm-prolog; echo $?; die() { echo $2; }; . $0/gpuwhy.nhc; check_gpuwhy; echo $?",
                            source_path("recipes")};
        return run(launch).out;
    };
    EXPECT_TRUE(
        says(statuses(ScriptedMachine{}.script("remap_failed=1")), {"1\ngpuwhy: hardware.memory: GPU 0", "\n1\n"}));
    EXPECT_EQ(statuses(ScriptedMachine{}.set("CUDA_VISIBLE_DEVICES", "9")), "0\n0\n");
    EXPECT_EQ(statuses(ScriptedMachine{}.script("pid=4242").script("compute_mode=3")), "0\n0\n");
    EXPECT_EQ(run(ScriptedMachine{}.script("cuInit=hang").launch(words("check --node-fault --timeout 0.3"))).status, 3);
}

} // namespace
} // namespace gpuwhy::test
