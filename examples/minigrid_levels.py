"""PLR and SFL with Stable-Baselines3's PPO on MiniGrid. It needs `pip install minigrid`."""

import ecorl_ma

crossings = ecorl_ma.Knob("crossings", 0, 3, 2, easy="low", integer=True, sets="num_crossings")
task = ecorl_ma.GymTask(
    "minigrid:MiniGrid-SimpleCrossingS9N2-v0", knobs=[crossings], success=0, horizon=100
)

if __name__ == "__main__":
    teachers = ["none", "plr", "sfl:candidates=40,size=8"]
    print(ecorl_ma.compare(task, teachers, "sb3-ppo", episodic=True, eval_every=25_000))
