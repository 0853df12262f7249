def job(site, run, folder):
    return {
        "INPUT": site["REFERENCE"],
        "RESPONSES": ["volume_m3"],
        "PREDICTORS": ["height_m", "diameter_m"],
        "LEARNERS": [0, 4],
        "METRICS": "TEMPORARY_OUTPUT",
        "PREDICTIONS": "TEMPORARY_OUTPUT",
        "APPLY_TO": site["REFERENCE"],
        "OUTPUT": "TEMPORARY_OUTPUT",
    }
