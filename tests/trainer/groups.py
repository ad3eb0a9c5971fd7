from videoevolve.core.ports.rollouts import Trajectory


def scored(reward=0.0, cost=0.0, eligible=False, accuracy=0.0, valid=True):
    return Trajectory(0, "version", valid, accuracy, reward, cost, eligible, frames=0)
