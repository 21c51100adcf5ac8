"""Calls of modern_robotics: the kinematics, dynamics and control of a three-link arm."""

import modern_robotics as mr
import numpy as np

rng = np.random.default_rng(0)


def pose(twist):
    return mr.MatrixExp6(mr.VecTose3(twist))


twist, other = rng.normal(0, 0.6, (2, 6))
home, screws = pose(other), rng.normal(size=(6, 6))
screws /= np.linalg.norm(screws[:3], axis=0)
angles = rng.uniform(-1, 1, 6)
links = np.array([pose(x) for x in rng.normal(0, 0.3, (4, 6))])
inertias = np.array([np.diag([0.1 * m, 0.2 * m, 0.15 * m, m, m, m]) for m in (3.7, 8.4, 2.3)])
arm = links, inertias, screws[:, :3]
q, dq, ddq = rng.normal(0, 0.3, (3, 3))
g, tip, tips = np.array([0, 0, -9.8]), np.ones(6), np.ones((10, 6))
path = tuple(rng.normal(0, 0.3, (3, 10, 3)))
in_body, in_space = mr.FKinBody(home, screws, angles), mr.FKinSpace(home, screws, angles)
guess = angles + 0.05

CASES = {
    "MatrixExp3": (lambda w: mr.MatrixExp3(mr.VecToso3(w)), twist[:3]),
    "MatrixLog3": (mr.MatrixLog3, home[:3, :3].copy()),
    "MatrixExp6": (pose, twist),
    "MatrixLog6": (mr.MatrixLog6, home),
    "Adjoint": (lambda T: mr.Adjoint(mr.TransInv(T)), home),
    "ProjectToSE3": (mr.ProjectToSE3, home + rng.normal(0, 0.05, (4, 4))),
    "FKinBody": (lambda x: mr.FKinBody(home, screws, x), angles),
    "FKinSpace": (lambda x: mr.FKinSpace(home, screws, x), angles),
    "JacobianBody": (lambda x: mr.JacobianBody(screws, x), angles),
    "JacobianSpace": (lambda x: mr.JacobianSpace(screws, x), angles),
    "IKinBody": (
        lambda p: mr.IKinBody(screws, home, in_body @ pose(p), guess, 1e-9, 1e-9),
        twist / 99,
    ),
    "IKinSpace": (
        lambda p: mr.IKinSpace(screws, home, in_space @ pose(p), guess, 1e-9, 1e-9),
        twist / 99,
    ),
    "InverseDynamics": (mr.InverseDynamics, q, dq, ddq, g, tip, *arm),
    "MassMatrix": (mr.MassMatrix, q, *arm),
    "ForwardDynamics": (mr.ForwardDynamics, q, dq, ddq, g, tip, *arm),
    "InverseDynamicsTrajectory": (mr.InverseDynamicsTrajectory, *path, g, tips, *arm),
    "ForwardDynamicsTrajectory": (
        mr.ForwardDynamicsTrajectory,
        q,
        dq,
        path[0],
        g,
        tips,
        *arm,
        0.01,
        2,
    ),
    "JointTrajectory": (mr.JointTrajectory, angles, twist, 4.0, 100, 5),
    "ScrewTrajectory": (lambda x: mr.ScrewTrajectory(pose(x), home, 5.0, 30, 3), twist),
    "ComputedTorque": (mr.ComputedTorque, q, dq, ddq, g, *arm, *path[0][:3], 1.3, 1.2, 1.1),
}
